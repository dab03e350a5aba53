package main

type runCommands struct{}
