"""One worker process: it leases URLs from the frontier, stores what comes of them, and acknowledges them."""
