package main

type planCommands struct {
	Init     initCommand     `cmd:"" group:"Plans" help:"Write a first plan for some URLs, or from a Nutch conf folder."`
	Validate validateCommand `cmd:"" group:"Plans" help:"Report every problem of plans. It uses no network, workspace or secret, and runs nothing that they name."`
	Test     testCommand     `cmd:"" group:"Plans" help:"Check a plan's urls.tests against its real plugins."`
	Plan     planCommand     `cmd:"" group:"Plans" help:"Show what a run would do. It sends nothing and writes nothing."`
	Diff     diffCommand     `cmd:"" group:"Plans" help:"Show what a change to a plan does to its steps, its settings and the crawl's URLs."`
	Graph    graphCommand    `cmd:"" group:"Plans" help:"Draw a plan's steps."`
	Schema   schemaCommand   `cmd:"" group:"Plans" help:"Print the JSON Schema of plans, for editors."`
	Help     helpCommand     `cmd:"" group:"Plans" help:"Describe a step, a part of the plan, a stock plugin or a command."`
}

// planArgument is for commands that work on one plan.
type planArgument struct {
	Plan string `arg:"" optional:"" default:"crawl.yaml" help:"The plan. By default ./crawl.yaml."`
}
