package main

type planCommands struct{}
