"""The list of commands in `bq-assets --help`, grouped by the job that they serve."""

from typing import Any

from typer.core import TyperGroup

# Each summary fits on one line of an 80-column terminal.
JOBS = {
    "Start": {
        "init": "Make a data directory, empty or with simulated results.",
        "run": "Load new results, measure, recommend and send alerts.",
        "score": "Measure result files and recommend, storing nothing.",
    },
    "Judge a suite": {
        "explain": "Say why a benchmark has its recommendation.",
        "report": "Write one HTML page about all benchmarks, to forward.",
        "history": "Show how each benchmark's quality has changed.",
        "agree": "Show which benchmarks rank models alike.",
        "decide": "Record that you accept a weakness, or retire a benchmark.",
    },
    "Monitor it nightly": {
        "up": "Start Dagster, with its UI, schedule and sensors.",
        "alerts": "List, sum up, test or silence alerts.",
        "health": "Check that the monitor itself is working.",
    },
    "Gate a pull request": {
        "diff": "Test whether a new run is worse than its base.",
    },
    "Evaluate agents and models": {
        "leaderboard": "Rank a benchmark's entries, with their noise and cost.",
        "compare": "Test whether two models really differ.",
    },
    "Choose benchmarks for a training run": {
        "training": "Show which benchmarks carry signal, and from which step.",
    },
    "Repair or shrink a benchmark": {
        "items": "List a benchmark's items, the most suspect first.",
        "review": "Keep, drop or rekey the suspect items.",
        "select": "Pick a smaller test set, and show how well it ranks.",
    },
    "Look at your data": {
        "drops": "See what became of each result file, or take one out.",
        "models": "List each model's names, family and size.",
        "query": "Run read-only SQL on the stored tables.",
    },
}


class CommandsByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, summaries in JOBS.items():
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), summary) for name, summary in summaries.items()])
