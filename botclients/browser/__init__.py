"""What a browser does with HTTP for its page, and a proxy counts on: cookies, kept connections and limits."""
