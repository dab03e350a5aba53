package main

type moveCommands struct {
	Import importCommand `cmd:"" help:"Bring in a crawl folder, crawldb or segment of Nutch's."`
}
