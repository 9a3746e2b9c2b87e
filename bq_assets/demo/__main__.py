"""python -m bq_assets.demo DIR [--seed N]"""

from argparse import ArgumentParser
from pathlib import Path

from bq_assets.demo.simulation import DEFAULT_SEED
from bq_assets.demo.writing import write_demo
from bq_assets.errors import InputError


def main() -> None:
    parser = ArgumentParser("python -m bq_assets.demo", description="Write a year of simulated results.")
    parser.add_argument("directory", type=Path, help="the data directory to fill")
    parser.add_argument("--seed", type=int, default=DEFAULT_SEED, help="default: %(default)s")
    arguments = parser.parse_args()
    try:
        write_demo(arguments.directory, arguments.seed)
    except InputError as error:
        parser.error(str(error))
    print(f"Wrote simulated results to {arguments.directory}")


if __name__ == "__main__":
    main()
