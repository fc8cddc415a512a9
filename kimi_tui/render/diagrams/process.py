"""The child process that lays diagrams out. Each request and each answer is one line of JSON.

It is a process because a thread could not be stopped, and would hold up the screen while it ran.
"""

import faulthandler
import importlib
import json
import sys
from typing import Any

MAX_BYTES = 1 << 30


def main() -> None:
    # This timer needs neither the interpreter nor the parent, so it ends the process in any case.
    faulthandler.dump_traceback_later(float(sys.argv[1]), exit=True)
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))

    import termaid

    edges = _watch_edges()
    for request in sys.stdin:
        edges.clear()
        text = termaid.render(**json.loads(request))
        print(json.dumps([text, list(edges.values())]), flush=True)


def _watch_edges() -> dict[int, dict[str, Any]]:
    """Patch termaid to record where each edge and its label are drawn, in the returned dict.

    termaid has no public way to tell. If it renames these private functions, this program fails and
    diagrams are shown as source.
    """
    draw: Any = importlib.import_module("termaid.renderer.draw")
    draw_edges, draw_label = draw._draw_edges, draw._draw_edge_label
    edges: dict[int, dict[str, Any]] = {}

    def note_edges(
        canvas: Any, graph: Any, layout: Any, routes: Any, *more: Any, **named: Any
    ) -> None:
        edges.clear()  # a drawing that needed more room is made again
        for route in routes:
            if route.edge.style.name != "INVISIBLE":
                ends = {"source": route.edge.source, "target": route.edge.target}
                edges[id(route)] = {**ends, "corners": route.draw_path}
        draw_edges(canvas, graph, layout, routes, *more, **named)

    def note_label(canvas: Any, route: Any, placed: list[Any], **named: Any) -> None:
        earlier = len(placed)
        draw_label(canvas, route, placed, **named)
        cells = [(x, y) for y, start, end in placed[earlier:] for x in range(start, end)]
        edges.get(id(route), {}).update(label=route.label, label_cells=cells)

    draw._draw_edges, draw._draw_edge_label = note_edges, note_label
    return edges


if __name__ == "__main__":
    main()
