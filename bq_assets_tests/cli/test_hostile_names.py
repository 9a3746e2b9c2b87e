"""Names that look like markup or formulas stay text outside the report too."""

import base64
import re
from xml.etree import ElementTree

from typer.testing import CliRunner

from bq_assets.cli import app
from bq_assets.defs.charts import quality_chart
from bq_assets.pipeline.views import Card
from bq_assets_tests.team import ladder, results

NAME = "</script><img src=x onerror=alert(1)> | @all"


def test_markdown_csv_messages_and_charts(team):
    team.drop("a.csv", ladder(NAME, solved=(9, 9, 9)) + results("=1+1", [1] * 10, NAME))
    team.run()

    def printed(*words):
        return CliRunner().invoke(app, [*words, "--data", str(team.root)]).stdout

    markdown = printed("score", str(team.root), "--format", "markdown")
    assert "| &lt;/script&gt;&lt;img src=x onerror=alert(1)&gt; \\| @&#8203;all | degraded |" in markdown
    assert "<img" not in markdown
    assert "\n'=1+1," in printed("query", "SELECT model, score FROM scores", "--format", "csv")
    assert NAME in team.query("SELECT text FROM internal.notices WHERE benchmark IS NOT NULL")[0]["text"]
    chart = quality_chart([Card(team.quality()[NAME], 0.2, 0.6, [], True)])["chart"].value
    picture = ElementTree.fromstring(
        base64.b64decode(re.fullmatch(r"!\[DS against CAD\]\(.*base64,(.*)\)", chart)[1])
    )
    assert NAME[:30] in [element.text for element in picture]
