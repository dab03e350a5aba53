package main

type pluginCommands struct {
	URLs   urlsCommand `cmd:"" name:"urls" help:"Pass the URLs on standard input through the plan's normalizers and filters."`
	Plugin struct {
		New   pluginNewCommand   `cmd:"" help:"Write a working plugin and its test."`
		Check pluginCheckCommand `cmd:"" help:"Run the conformance suite on a plugin."`
		List  pluginListCommand  `cmd:"" help:"List the stock plugins."`
	} `cmd:"" help:"Write, check and list URL plugins."`
}
