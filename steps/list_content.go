package steps

func contentSteps() []step { return nil }
