"""What an operator asks of a crawl, whether or not it runs: its status, why a URL was fetched or not, and steering."""
