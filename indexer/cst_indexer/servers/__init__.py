"""Elasticsearch and OpenSearch: publishing to them, searching them, and working in a user's own index."""
