"""Neo4j's status codes. The second component determines a driver's exception class and retry."""

from enum import StrEnum

# Prefixes of errors caused by the query or its data, not by the server or another transaction.
QUERY_ERROR_PREFIXES = ("Neo.ClientError.Statement.", "Neo.ClientError.Schema.")


class Status(StrEnum):
    SYNTAX_ERROR = "Neo.ClientError.Statement.SyntaxError"
    SEMANTIC_ERROR = "Neo.ClientError.Statement.SemanticError"
    TYPE_ERROR = "Neo.ClientError.Statement.TypeError"
    ARGUMENT_ERROR = "Neo.ClientError.Statement.ArgumentError"
    ARITHMETIC_ERROR = "Neo.ClientError.Statement.ArithmeticError"
    PARAMETER_MISSING = "Neo.ClientError.Statement.ParameterMissing"
    ENTITY_NOT_FOUND = "Neo.ClientError.Statement.EntityNotFound"
    ACCESS_MODE = "Neo.ClientError.Statement.AccessMode"
    EXTERNAL_RESOURCE_FAILED = "Neo.ClientError.Statement.ExternalResourceFailed"
    UNSUPPORTED_OPERATION = "Neo.ClientError.Statement.UnsupportedOperationError"
    UNSUPPORTED_ADMINISTRATION_COMMAND = (
        "Neo.ClientError.Statement.UnsupportedAdministrationCommand"
    )
    NOT_SYSTEM_DATABASE = "Neo.ClientError.Statement.NotSystemDatabaseError"

    CONSTRAINT_VALIDATION_FAILED = "Neo.ClientError.Schema.ConstraintValidationFailed"
    CONSTRAINT_ALREADY_EXISTS = "Neo.ClientError.Schema.ConstraintAlreadyExists"
    CONSTRAINT_WITH_NAME_ALREADY_EXISTS = "Neo.ClientError.Schema.ConstraintWithNameAlreadyExists"
    EQUIVALENT_SCHEMA_RULE_ALREADY_EXISTS = (
        "Neo.ClientError.Schema.EquivalentSchemaRuleAlreadyExists"
    )
    INDEX_ALREADY_EXISTS = "Neo.ClientError.Schema.IndexAlreadyExists"
    INDEX_WITH_NAME_ALREADY_EXISTS = "Neo.ClientError.Schema.IndexWithNameAlreadyExists"
    INDEX_NOT_FOUND = "Neo.ClientError.Schema.IndexNotFound"
    REPEATED_PROPERTY_IN_COMPOSITE_SCHEMA = (
        "Neo.ClientError.Schema.RepeatedPropertyInCompositeSchema"
    )
    REPEATED_LABEL_IN_SCHEMA = "Neo.ClientError.Schema.RepeatedLabelInSchema"
    TOKEN_NAME_ERROR = "Neo.ClientError.Schema.TokenNameError"

    PROCEDURE_NOT_FOUND = "Neo.ClientError.Procedure.ProcedureNotFound"
    PROCEDURE_CALL_FAILED = "Neo.ClientError.Procedure.ProcedureCallFailed"

    DATABASE_NOT_FOUND = "Neo.ClientError.Database.DatabaseNotFound"
    EXISTING_DATABASE_FOUND = "Neo.ClientError.Database.ExistingDatabaseFound"

    INVALID_ARGUMENTS = "Neo.ClientError.General.InvalidArguments"
    TRANSACTION_OUT_OF_MEMORY = "Neo.ClientError.General.TransactionOutOfMemoryError"

    REQUEST_INVALID = "Neo.ClientError.Request.Invalid"
    REQUEST_INVALID_FORMAT = "Neo.ClientError.Request.InvalidFormat"

    UNAUTHORIZED = "Neo.ClientError.Security.Unauthorized"
    FORBIDDEN = "Neo.ClientError.Security.Forbidden"
    AUTHORIZATION_EXPIRED = "Neo.ClientError.Security.AuthorizationExpired"
    AUTHENTICATION_RATE_LIMIT = "Neo.ClientError.Security.AuthenticationRateLimit"

    INVALID_BOOKMARK = "Neo.ClientError.Transaction.InvalidBookmark"
    TERMINATED = "Neo.ClientError.Transaction.Terminated"
    TRANSACTION_TIMED_OUT = "Neo.ClientError.Transaction.TransactionTimedOut"
    TRANSACTION_TIMED_OUT_CLIENT_CONFIGURATION = (
        "Neo.ClientError.Transaction.TransactionTimedOutClientConfiguration"
    )
    FORBIDDEN_DUE_TO_TRANSACTION_TYPE = "Neo.ClientError.Transaction.ForbiddenDueToTransactionType"

    DEADLOCK_DETECTED = "Neo.TransientError.Transaction.DeadlockDetected"
    LOCK_ACQUISITION_TIMEOUT = "Neo.TransientError.Transaction.LockAcquisitionTimeout"
    OUTDATED = "Neo.TransientError.Transaction.Outdated"

    DATABASE_UNAVAILABLE = "Neo.TransientError.General.DatabaseUnavailable"
    OUT_OF_MEMORY = "Neo.TransientError.General.MemoryPoolOutOfMemoryError"
    OUT_OF_DISK_SPACE = "Neo.TransientError.General.OutOfDiskSpace"

    NO_THREADS_AVAILABLE = "Neo.TransientError.Request.NoThreadsAvailable"

    CONSTRAINT_CREATION_FAILED = "Neo.DatabaseError.Schema.ConstraintCreationFailed"
    CONSTRAINT_DROP_FAILED = "Neo.DatabaseError.Schema.ConstraintDropFailed"
    INDEX_DROP_FAILED = "Neo.DatabaseError.Schema.IndexDropFailed"

    EXECUTION_FAILED = "Neo.DatabaseError.Statement.ExecutionFailed"

    TRANSACTION_COMMIT_FAILED = "Neo.DatabaseError.Transaction.TransactionCommitFailed"
    TRANSACTION_START_FAILED = "Neo.DatabaseError.Transaction.TransactionStartFailed"

    UNKNOWN_ERROR = "Neo.DatabaseError.General.UnknownError"
