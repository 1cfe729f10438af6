import importlib
import sys
from pathlib import Path

names = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py"))
modules = {name: importlib.import_module(f"benchmarks.{name}") for name in names}
benchmarks = {name: module for name, module in modules.items() if hasattr(module, "main")}
if unknown := set(sys.argv[1:]) - set(benchmarks):
    sys.exit(f"no benchmark {', '.join(unknown)}; there are: {', '.join(benchmarks)}")
for name in sys.argv[1:] or benchmarks:
    print(f"\n{name}: {benchmarks[name].__doc__}", flush=True)
    benchmarks[name].main()
