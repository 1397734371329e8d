from typer.testing import CliRunner

from pgm_classifiers.cli.app import app


def pgmc(command, *more, code=0):
    result = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result
