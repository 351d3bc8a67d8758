"""The tests of pull requests and watches, each against a real Gitea and a fake GitHub."""
