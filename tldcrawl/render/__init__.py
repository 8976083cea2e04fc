"""Running a page's scripts in Chromium, which has no network and is answered from what the crawl has stored."""
