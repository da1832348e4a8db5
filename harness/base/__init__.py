"""What every other layer uses: errors, parsing, counters and histograms."""
