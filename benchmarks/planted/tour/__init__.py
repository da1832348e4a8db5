"""Fixed visits to a seeded stand-in, which write down all that a client sees. They judge nothing."""
