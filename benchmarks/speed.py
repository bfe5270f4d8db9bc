"""Time each stage beside its peer, on one thread: python benchmarks/speed.py [STAGE...]"""

import argparse
import importlib
import os
from pathlib import Path

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"

HERE = Path(__file__).parent


def main():
    from harness import measure

    import earwitness as ew

    known = sorted(path.stem for path in (HERE / "stages").glob("[!_]*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--chart", type=Path, help="draw the ratios in this picture")
    options = parser.parse_args()

    print("| stage | peer | ours, ms | peer, ms | ratio | peak, MB |")
    print("|---|---|--:|--:|--:|--:|")
    done = []
    with ew.workers(jobs=1):
        for name in options.stages:
            for stage in importlib.import_module(f"stages.{name}").stages():
                found = measure(stage)
                ratio = found["peer"] / found["ours"]
                cells = [stage.name, stage.peer_name, ms(found["ours"]), ms(found["peer"])]
                cells += [f"**{ratio:.1f}×**", f"{found['peak_mb']:.0f}"]
                print(f"| {' | '.join(cells)} |", flush=True)
                done.append((stage, ratio))
    for stage, _ in done:
        if stage.note:
            print(f"\n{stage.name}: {stage.note}")
    if options.chart:
        draw(done, options.chart)


def ms(seconds):
    return f"{1000 * seconds:,.{1 if seconds < 0.1 else 0}f}"


def draw(done, path):
    from earwitness.report.drawing import canvas, picture, plain_ticks

    done = sorted(done, key=lambda pair: pair[1])
    with canvas(7.5, 0.9 + 0.36 * len(done)) as figure:
        axes = figure.subplots()
        rows = range(len(done))
        axes.barh(rows, [ratio for _, ratio in done], 0.6, log=True)
        for row, (_, ratio) in enumerate(done):
            axes.text(1.1 * ratio, row, f"{ratio:.1f}×", va="center")
        axes.set_yticks(rows, [stage.name for stage, _ in done])
        axes.set(xlabel="times faster than the peer", xlim=(0.8, 2.5 * done[-1][1]))
        plain_ticks(axes.xaxis)
        path.write_bytes(picture(figure, path))


if __name__ == "__main__":
    main()
