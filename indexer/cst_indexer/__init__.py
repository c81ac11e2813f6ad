"""From files to a trained model, an index folder and the stores that search it."""
