"""Downloading one URL: the HTTP client, DNS, proxies, and the rate limit for each IP address."""
