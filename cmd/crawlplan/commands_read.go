package main

type readCommands struct{}
