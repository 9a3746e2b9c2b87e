"""`alerts test BENCHMARK` tries its owner's mention."""

from bq_assets_tests.cli.in_process import call


def test_a_test_message_mentions_the_owner_or_says_why_not(team, hook):
    team.write("bq-assets.toml", f'[alerts]\nurls = ["{hook.url}"]\nmentions = {{evals = "<@U1>"}}')
    team.write("benchmarks.csv", "benchmark,owner\nquiz,Evals\nexam,Evlas\n")
    said = [call("alerts", "test", name, "--data", team.root).err for name in ("quiz", "exam")]
    assert [each["notices"][0]["mention"] for each in hook.messages] == ["<@U1>", None]
    assert ["nobody is mentioned" in each for each in said] == [False, True]
