"""Users' inputs as they keep them: arrays, folders of images and audio clips, and tables."""
