package steps

func searchSteps() []step { return []step{indexStep(), deployStep(), notifyStep()} }
