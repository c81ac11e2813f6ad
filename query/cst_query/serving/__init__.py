"""An index over HTTP: a JSON API and a search page. It needs the `serve` extra."""

from cst_query.serving.app import create_app
from cst_query.serving.labels import LabelFile
from cst_query.serving.listening import listen, run, url_of
from cst_query.serving.live import LiveIndex

__all__ = ["LabelFile", "LiveIndex", "create_app", "listen", "run", "url_of"]
