"""What every layer uses: errors, checks of arguments, text, types and progress."""
