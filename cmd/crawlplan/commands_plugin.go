package main

type pluginCommands struct{}
