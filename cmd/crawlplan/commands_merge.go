package main

type mergeCommands struct{}
