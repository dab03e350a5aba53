package main

type moveCommands struct{}
