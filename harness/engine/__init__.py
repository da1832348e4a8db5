"""The process that plays the tables: plain asyncio, a child of each Locust worker."""
