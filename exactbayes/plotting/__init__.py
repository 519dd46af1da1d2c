"""From an answer to the curves that picture it. `render.figures` words them and sets them on axes."""
