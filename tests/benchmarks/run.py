"""Time rlsspec beside its peers and print a Markdown table.

Peers are installed on first use in .venv-peers and .venv-peers-adelie. Their settings and last times are kept in
.venv-peers/cache; delete that folder after upgrading a peer or changing how one is called.

To profile rlsspec on a row, from this folder:

    from rows import ROWS
    row = ROWS["wide"]
    data = row.make(0, 1.0)
    row.ours(data)
"""

import argparse

import table
from measure import measure
from rows import ROWS


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="names from --list (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the numbers of rows and columns")
    parser.add_argument("--all-peers", action="store_true", help="every peer at both bars, not just the usual fastest")
    parser.add_argument("--list", action="store_true", help="list the rows")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--ours-only", action="store_true", help="time rlsspec beside the last cached peer times")
    mode.add_argument("--search-only", action="store_true", help="find and cache the peers' settings; time nothing")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"no row named {', '.join(unknown)}; see --list")
    if not options.scale > 0 or options.seed < 0:
        parser.error("--scale must be positive and --seed at least 0")
    return options


def main():
    options = parse_options()
    rows = [ROWS[name] for name in options.rows or ROWS]
    if options.list:
        print("\n".join(f"{row.name:20}{row.title}" for row in rows))
        return
    if options.search_only:
        for row in rows:
            print("\n".join(table.notes(measure(row, options))), flush=True)
        return
    print(table.header(), flush=True)
    outcomes = []
    for row in rows:
        outcomes.append(measure(row, options))
        print(table.result_line(outcomes[-1], options), flush=True)
    notes = "\n".join(note for outcome in outcomes for note in table.notes(outcome))
    sizes = "" if options.scale == 1 else f", sizes multiplied by {options.scale:g}"
    for paragraph in filter(None, (notes, table.LEGEND, f"Seed {options.seed}{sizes}. {table.machine(outcomes)}")):
        print("\n" + paragraph)


if __name__ == "__main__":
    main()
