"""Seeded, simulated logs, laid out as lm-eval 0.4 and Harbor 0.26 write them. Each function fills a data directory."""

import hashlib
import json
import math
import random
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean

SIZES = (1, 3, 8, 30, 70)
GROUP = "quiz"
LETTERS = "ABCD"
SHOTS = 5
START = datetime(2025, 1, 1, 8, 0, 0, 123456, UTC)
# Some need escapes, and some are not ASCII, as in real questions.
TEXT = (
    "which of the following is a cause for an effect in most cells when its rate rises and why does law "
    'hold if energy market court theory value "true" $\\frac{1}{2}$ [sic] Gödel’s 30°'
)
WORDS = TEXT.split()


def model_of(index):
    return f"fam{index // len(SIZES):04}-{SIZES[index % len(SIZES)]}b"


def ability_of(index):
    return random.Random(index // len(SIZES)).gauss(0, 0.7) + 0.5 * math.log(SIZES[index % len(SIZES)] / 8)


def solves(rng, ability, difficulty):
    return rng.random() < 1 / (1 + math.exp(2 * (difficulty - ability)))


def lm_eval_logs(root: Path, n_models=20, n_subtasks=57, n_lines=14_000):
    """Each model's run of one group like MMLU: `n_lines` lines of about 6 kB, in a file for each subtask."""
    subtasks = subtasks_of(n_subtasks, n_lines)
    for index in range(n_models):
        write_run(root, index, subtasks)


def add_lm_eval_model(root: Path, index, n_subtasks=57, n_lines=14_000):
    """One more model's run. After `lm_eval_logs`, the first free index is its `n_models`."""
    write_run(root, index, subtasks_of(n_subtasks, n_lines))


def many_subtasks(root: Path, n_subtasks=800, n_items=20):
    """One model's run of a group with this many items in each subtask."""
    lm_eval_logs(root, 1, n_subtasks, n_subtasks * n_items)


def subtasks_of(n_subtasks, n_lines):
    """Each subtask's questions, as (document, prompt, difficulty). They are the same for every model."""
    subtasks = {}
    for index in range(n_subtasks):
        rng, subject = random.Random(f"subtask {index}"), f"subject{index:03}"
        shots = "".join(
            f"{prompt_of(doc)} {LETTERS[doc['answer']]}\n\n"
            for doc in (document_of(rng, subject) for _ in range(SHOTS))
        )
        opening = f"The following are multiple choice questions (with answers) about {subject}.\n\n{shots}"
        docs = [document_of(rng, subject) for _ in range(index, n_lines, n_subtasks)]
        subtasks[f"{GROUP}_{subject}"] = [(doc, opening + prompt_of(doc), rng.gauss(0, 1.2)) for doc in docs]
    return subtasks


def document_of(rng, subject):
    def words(least, most):
        return " ".join(rng.choices(WORDS, [8] * 28 + [1] * (len(WORDS) - 28), k=rng.randint(least, most)))

    choices = [words(1, 5) for _ in LETTERS]
    question = f"{words(8, 36).capitalize()}?"
    return {"question": question, "subject": subject, "choices": choices, "answer": rng.randrange(4)}


def prompt_of(doc):
    options = "".join(f"{letter}. {text}\n" for letter, text in zip(LETTERS, doc["choices"], strict=True))
    return f"{doc['question']}\n{options}Answer:"


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def record_of(rng, ability, doc_id, doc, prompt, difficulty):
    chosen = doc["answer"] if solves(rng, ability, difficulty) else rng.randrange(4)
    responses = [
        [str(-rng.random() - (option != chosen)), str(option == chosen)] for option in range(len(LETTERS))
    ]
    return {
        "doc_id": doc_id,
        "doc": doc,
        "target": str(doc["answer"]),
        "arguments": {f"gen_args_{n}": {"arg_0": prompt, "arg_1": f" {x}"} for n, x in enumerate(LETTERS)},
        "resps": [[response] for response in responses],
        "filtered_resps": responses,
        "filter": "none",
        "metrics": ["acc"],
        "doc_hash": sha256(json.dumps(doc)),
        "prompt_hash": sha256(prompt),
        "target_hash": sha256(str(doc["answer"])),
        "acc": float(chosen == doc["answer"]),
    }


def write_run(root, index, subtasks):
    model, when, rng = model_of(index), START + timedelta(hours=index), random.Random(f"model {index}")
    folder, stamp, ability = root / "drops" / model, f"{when:%Y-%m-%dT%H-%M-%S.%f}", ability_of(index)
    folder.mkdir(parents=True)
    scores, hashes = {}, {}
    for task, questions in subtasks.items():
        records = [record_of(rng, ability, n, *question) for n, question in enumerate(questions)]
        lines = (json.dumps(record, ensure_ascii=False) + "\n" for record in records)
        (folder / f"samples_{task}_{stamp}.jsonl").write_text("".join(lines), "utf-8")
        scores[task] = [record["acc"] for record in records]
        hashes[task] = sha256("".join(r["doc_hash"] + r["prompt_hash"] + r["target_hash"] for r in records))
    whole = {GROUP: result_of(GROUP, [score for own in scores.values() for score in own])}
    run = {
        "results": whole | {task: result_of(task, own) for task, own in scores.items()},
        "groups": whole,
        "group_subtasks": {GROUP: list(subtasks)},
        "configs": {task: config_of(task) for task in subtasks},
        "versions": {GROUP: 2} | dict.fromkeys(subtasks, 1.0),
        "n-shot": dict.fromkeys(subtasks, SHOTS),
        "higher_is_better": {task: {"acc": True} for task in (GROUP, *subtasks)},
        "n-samples": {task: {"original": len(own), "effective": len(own)} for task, own in scores.items()},
        "config": {"model": "hf", "model_args": f"pretrained={model}", "limit": None, "gen_kwargs": None},
        "date": when.timestamp(),
        "lm_eval_version": "0.4.9",
        "task_hashes": hashes,
        "model_source": "hf",
        "model_name": model,
        "chat_template": None,
    }
    (folder / f"results_{stamp}.json").write_text(json.dumps(run, indent=2))


def result_of(name, scores):
    mean = fmean(scores)
    stderr = math.sqrt(mean * (1 - mean) / max(len(scores) - 1, 1))
    return {"alias": name, "acc,none": mean, "acc_stderr,none": stderr}


def config_of(task):
    return {
        "task": task,
        "dataset_path": "simulated/quiz",
        "dataset_name": task.removeprefix(f"{GROUP}_"),
        "test_split": "test",
        "fewshot_split": "dev",
        "doc_to_text": "{{question.strip()}}\nA. {{choices[0]}}\nB. {{choices[1]}}\nC. {{choices[2]}}\n"
        "D. {{choices[3]}}\nAnswer:",
        "doc_to_target": "answer",
        "doc_to_choice": list(LETTERS),
        "description": f"The following are multiple choice questions (with answers) about {task}.\n\n",
        "target_delimiter": " ",
        "fewshot_delimiter": "\n\n",
        "fewshot_config": {"sampler": "first_n"},
        "num_fewshot": SHOTS,
        "metric_list": [{"metric": "acc", "aggregation": "mean", "higher_is_better": True}],
        "output_type": "multiple_choice",
        "repeats": 1,
        "should_decontaminate": False,
        "metadata": {"version": 1.0},
    }


def trial_folders(root: Path, n=1000, n_models=5, n_attempts=2):
    """One Harbor job of `n` trials, each in a folder with its settings and its agent's and verifier's files."""
    job, rng, rewards = root / "drops/2025-01-01__08-00-00", random.Random("trials"), {}
    for index in range(n):
        task, which = f"task{index // (n_models * n_attempts):04}", index % n_models
        name, model = f"{task}__{rng.getrandbits(28):07x}", model_of(which)
        reward = float(solves(rng, ability_of(which), random.Random(task).gauss(0, 1.2)))
        rewards.setdefault(f"scout__{model}__chores", []).append(reward)
        config = {"trial_name": name, "trials_dir": job.name, "agent": {"name": "scout", "model_name": model}}
        steps = [{"step_id": step, "message": " ".join(rng.choices(WORDS, k=100))} for step in range(1, 21)]
        trial = {
            "id": str(uuid.UUID(int=rng.getrandbits(128))),
            "task_name": task,
            "trial_name": name,
            "source": "chores",
            "task_checksum": sha256(task),
            "config": config,
            "agent_info": {
                "name": "scout",
                "version": "1.0",
                "model_info": {"name": model, "provider": None},
            },
            "agent_result": {"n_input_tokens": rng.randrange(10**6), "cost_usd": rng.random()},
            "verifier_result": {"rewards": {"reward": reward}},
            "exception_info": None,
            "started_at": (START + timedelta(seconds=index)).isoformat(),
            "reward_valid": True,
        }
        write_files(
            job / name,
            {
                "config.json": config,
                "result.json": trial,
                "trial.log": "The trial has started.\nThe trial has ended.\n",
                "agent/trajectory.json": {"schema_version": "ATIF-v1.2", "steps": steps},
                "verifier/reward.txt": f"{reward:g}\n",
                "verifier/test-stdout.txt": f"1 {'passed' if reward else 'failed'}\n",
            },
        )
    evals = {key: {"n_trials": len(own), "metrics": [{"mean": fmean(own)}]} for key, own in rewards.items()}
    result = {"started_at": START.isoformat(), "n_total_trials": n, "stats": {"evals": evals}}
    config = {"job_name": job.name, "n_attempts": n_attempts, "datasets": [{"path": "chores"}]}
    write_files(job, {"result.json": result, "config.json": config})


def write_files(folder, contents):
    for name, content in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=4))
