package main

type runCommands struct {
	Demo   demoCommand   `cmd:"" help:"Crawl a small bundled site, and show the results."`
	Run    runCommand    `cmd:"" help:"Run a plan, or resume its interrupted run."`
	Runs   runsCommand   `cmd:"" help:"List the runs of a workspace, or show one."`
	Worker workerCommand `cmd:"" help:"Take work from runs on Temporal."`
}
