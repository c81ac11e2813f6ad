"""Where the targets' vectors are searched."""
