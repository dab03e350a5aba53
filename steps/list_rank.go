package steps

func rankSteps() []step { return nil }
