package steps

func searchSteps() []step { return nil }
