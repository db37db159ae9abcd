"""Users' inputs as they keep them: arrays, folders of pictures and sounds, and tables."""
