package steps

func rankSteps() []step { return []step{datStep()} }
