package main

type planCommands struct {
	Validate validateCommand `cmd:"" group:"Plans" help:"Report every problem of plans. It uses no network, workspace or secret, and runs nothing that they name."`
}
