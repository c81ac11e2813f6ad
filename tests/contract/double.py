"""OpenSearch made to pass for Elasticsearch.

It refuses what Elasticsearch's documentation forbids and rewrites the forms that differ. So it shows that
requests are well formed and mean the right thing, but not how Elasticsearch itself behaves. Unlike
Elasticsearch, it does not throw where a script meets a document without its vector.
"""

import re
from dataclasses import replace

from tests.contract.proxy import Proxy, refusal, rewritten

_COMPATIBLE = re.compile(r"application/vnd\.elasticsearch\+(json|x-ndjson); ?compatible-with=(\d+)")
_PRODUCT = "dotProduct(params.vector, params.field)"


class Forbidden(Exception):
    pass


def demand(condition, reason):
    if not condition:
        raise Forbidden(reason)


def only(form, *keys):
    demand(form.keys() <= set(keys), f"unknown fields {sorted(form.keys() - set(keys))}")


class ElasticsearchDouble(Proxy):
    def __init__(self, backend, version="9.6.0", flavor="default"):
        super().__init__(backend)
        self.version, self.flavor = version, flavor
        self.unindexed = set()  # the vector fields that were mapped with `index: false`

    def forward(self, call):
        try:
            answer = super().forward(self._translated(call))
        except Forbidden as error:
            answer = refusal(400, "illegal_argument_exception", str(error))
        if call.path == "/" and answer.is_success:
            answer = rewritten(answer, {"version": {"number": self.version, "build_flavor": self.flavor}})
        elif self.flavor == "serverless" and "flat_settings" in call.target and answer.is_success:
            answer = rewritten(
                answer, {name: about | {"settings": {}} for name, about in answer.json().items()}
            )
        answer.headers["x-elastic-product"] = "Elasticsearch"
        return answer

    def _translated(self, call):
        call = replace(call, headers=self._plain_media_types(call))
        if call.path.endswith(("/_bulk", "/_msearch")):
            demand(call.body.endswith(b"\n"), "the request must be terminated by a newline")
            demand(len(call.body) <= 100 * 2**20, "the request is larger than http.max_content_length")
        if call.path.endswith("/_msearch"):
            return call.with_lines(map(self._search, call.lines))
        if call.path.endswith("/_search") and call.body:
            return call.with_lines([self._search(call.json)])
        if call.method == "PUT" and call.path.count("/") == 1:
            self.unindexed |= {*_unindexed(call.json.get("mappings", {}))}
            return call.with_lines([_index(call.json)])
        if call.method == "PUT" and call.path.endswith("/_mapping"):
            return call.with_lines([_field(call.json)])
        return call

    def _search(self, body):
        demand(
            not {"sort", "rescore"} <= body.keys(), "Cannot use [sort] option in conjunction with [rescore]"
        )
        return _clause(body, {"knn": self._knn, "script": _script, "highlight": _highlight})

    def _knn(self, form):
        only(form, "field", "query_vector", "k", "num_candidates", "filter")
        k, among = form.get("k", 10), {"bool": {"filter": form.get("filter", [])}}
        demand(1 <= k <= form.get("num_candidates", k) <= 10_000, "1 <= k <= num_candidates <= 10000")
        demand(form["field"] not in self.unindexed, "its mapping must have [index] set to [true]")
        return {form["field"]: {"vector": form["query_vector"], "k": k, "filter": among}}

    def _plain_media_types(self, call):
        names = ("accept", "content-type") if call.body else ("accept",)
        headers = {name: call.headers.get(name, "") for name in names}
        versions = {found and int(found[2]) for found in map(_COMPATIBLE.fullmatch, headers.values())}
        major = int(self.version.split(".")[0])
        demand(len(versions) == 1, "a compatible version is required on both Content-Type and Accept")
        demand(versions <= {None, major, major - 1}, f"the version must be {major} or {major - 1}")
        return {name: _COMPATIBLE.sub(r"application/\1", value) for name, value in headers.items()}


def _index(body):
    settings = body.setdefault("settings", {}).setdefault("index", {})
    demand(not any(name.startswith("knn") for name in settings), "unknown setting [index.knn]")
    settings |= {"knn": True, "knn.derived_source.enabled": False}
    return body | {"mappings": _field(body.get("mappings", {}))}


def _field(field):
    demand(field.get("type") != "knn_vector", "No handler for type [knn_vector]")
    if "properties" in field:
        return field | {"properties": {name: _field(inner) for name, inner in field["properties"].items()}}
    if field.get("type") != "dense_vector":
        return field
    indexed = field.get("index", True)
    only(
        field, "type", "element_type", "dims", "index", *(("similarity", "index_options") if indexed else ())
    )
    demand(1 <= field["dims"] <= 4096, "The number of dimensions should be in the range [1, 4096]")
    demand(field.get("element_type") == "byte", "the double knows only bytes")
    if indexed:
        demand(field.get("similarity") == "cosine", "the double knows only cosine")
        demand(field.get("index_options") == {"type": "hnsw"}, "the double knows only unquantised hnsw")
    method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
    return {"type": "knn_vector", "dimension": field["dims"], "data_type": "byte", "method": method}


def _unindexed(field, path=()):
    if field.get("index") is False:
        yield ".".join(path)
    for name, inner in field.get("properties", {}).items():
        yield from _unindexed(inner, (*path, name))


def _clause(form, rewrites):
    if isinstance(form, list):
        return [_clause(each, rewrites) for each in form]
    if not isinstance(form, dict):
        return form
    return {
        key: rewrites[key](value) if key in rewrites else _clause(value, rewrites)
        for key, value in form.items()
    }


def _script(form):
    demand(form.get("lang", "painless") == "painless", "script_lang not supported")
    demand("innerProduct" not in form["source"], "Unknown call [innerProduct]")
    vector = form.get("params", {}).get("vector", [])
    demand(all(type(each) is int and -128 <= each <= 127 for each in vector), "a byte vector holds bytes")
    return form | {
        "source": form["source"].replace(_PRODUCT, "innerProduct(params.vector, doc[params.field])")
    }


def _highlight(form):
    demand("max_analyzer_offset" not in form, "unknown field [max_analyzer_offset]")
    return {key.replace("max_analyzed", "max_analyzer"): value for key, value in form.items()}
