package cli

// commandLine is every command. Each has a method Run(context.Context) error.
type commandLine struct {
	globalFlags

	Init     initCommand     `cmd:"" group:"Plans" help:"Write a first plan for some URLs, or from a Nutch conf folder."`
	Validate validateCommand `cmd:"" group:"Plans" help:"Report every problem of plans. It uses no network, workspace or secret, and runs nothing that they name."`
	Test     testCommand     `cmd:"" group:"Plans" help:"Check a plan's urls.tests against its real plugins, and its pages.tests against its page rules."`
	Page     pageCommand     `cmd:"" group:"Plans" help:"Show how one page reads under the plan: its fields and its content. It stores nothing."`
	Audit    auditCommand    `cmd:"" group:"Plans" help:"Crawl one site, and check its links, anchors, assets and titles. It needs no plan."`
	Plan     planCommand     `cmd:"" group:"Plans" help:"Show what a run would do. It sends nothing and writes nothing."`
	Diff     diffCommand     `cmd:"" group:"Plans" help:"Show what a change to a plan does to its steps, its settings and the crawl's URLs."`
	Graph    graphCommand    `cmd:"" group:"Plans" help:"Draw a plan's steps."`
	Schema   schemaCommand   `cmd:"" group:"Plans" help:"Print the JSON Schema of plans, for editors."`
	Help     helpCommand     `cmd:"" group:"Plans" help:"Describe a step, a part of the plan, a stock plugin or a command."`

	Demo   demoCommand   `cmd:"" group:"Running" help:"Crawl a small bundled site, and show the results."`
	Run    runCommand    `cmd:"" group:"Running" help:"Run a plan, or resume its interrupted run."`
	Runs   runsCommand   `cmd:"" group:"Running" help:"List the runs of a workspace, or show one."`
	Worker workerCommand `cmd:"" group:"Running" help:"Take work from runs on Temporal."`
	Serve  serveCommand  `cmd:"" group:"Running" help:"Serve the web console, its JSON API and /metrics."`

	Readdb    readdbCommand    `cmd:"" group:"Reading a crawl" help:"Print the crawl db, a JSON line for each URL."`
	Readseg   readsegCommand   `cmd:"" group:"Reading a crawl" help:"Print stored pages, a JSON line for each row of each segment."`
	Why       whyCommand       `cmd:"" group:"Reading a crawl" help:"Say what became of a URL, and why."`
	Readlinks readlinksCommand `cmd:"" group:"Reading a crawl" help:"Print the links to a URL, or all broken links, as JSON lines."`
	Export    exportCommand    `cmd:"" group:"Reading a crawl" help:"Write the crawl's pages as JSON lines, CSV, Parquet, WARC, WACZ, Markdown or chunks."`

	Search  searchCommand  `cmd:"" group:"Search" help:"Search a crawl's index, here or on search nodes."`
	MCP     mcpCommand     `cmd:"" name:"mcp" group:"Search" help:"Let an AI agent search and read the crawl, over the Model Context Protocol."`
	Node    nodeCommand    `cmd:"" group:"Search" help:"Serve shards of an index, alone or in a cluster."`
	Cluster clusterCommand `cmd:"" group:"Search" help:"Show a search cluster's nodes, master, versions and shards."`

	Mergedb   mergedbCommand   `cmd:"" group:"Merging and ranking by hand" help:"Merge crawl dbs, Nutch's included, into a crawl."`
	Mergesegs mergesegsCommand `cmd:"" group:"Merging and ranking by hand" help:"Merge segments, Nutch's included, into a crawl."`
	Dat       datCommands      `cmd:"" group:"Merging and ranking by hand" help:"Do one round of link analysis by hand, in parts."`
	Import    importCommand    `cmd:"" group:"Merging and ranking by hand" help:"Bring in a crawl folder, crawldb or segment of Nutch's."`

	Check    checkCommand    `cmd:"" group:"Looking after a crawl" help:"Verify the checksum of every file of a crawl."`
	Repair   repairCommand   `cmd:"" group:"Looking after a crawl" help:"Make a crawl whole again after files were damaged or lost."`
	Accept   acceptCommand   `cmd:"" group:"Looking after a crawl" help:"Have the next run believe a held site, or delete more than max_delete."`
	Rollback rollbackCommand `cmd:"" group:"Looking after a crawl" help:"Go back to an earlier commit, as a new commit."`
	GC       gcCommand       `cmd:"" group:"Looking after a crawl" name:"gc" help:"Delete old commits, and the files that nothing kept needs."`
	Purge    purgeCommand    `cmd:"" group:"Looking after a crawl" help:"Remove a domain from a crawl and its history, and keep it out."`

	URLs   urlsCommand    `cmd:"" name:"urls" group:"URL plugins" help:"Pass the URLs on standard input through the plan's normalizers and filters."`
	Plugin pluginCommands `cmd:"" group:"URL plugins" help:"Write, check and list URL plugins."`

	Completion completionCommand `cmd:"" group:"Shell" help:"Print how to turn on tab completion in bash, zsh or fish."`
}
