"""Elasticsearch and OpenSearch: publishing a version of the index, and searching it there."""
