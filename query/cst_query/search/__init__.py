"""From a query and its options to ranked hits."""
