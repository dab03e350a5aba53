package steps

func contentSteps() []step { return []step{dedupStep(), exportStep()} }
