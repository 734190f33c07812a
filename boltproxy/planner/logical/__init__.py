"""The logical plan: operators, plan expressions, required properties and estimates."""
