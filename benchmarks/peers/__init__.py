"""Other ways to match documents. Each scores every pair of a task: [test queries, targets]."""

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
