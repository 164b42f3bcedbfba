"""Errors in each provider's own shape and words, as its users have reported them."""

from tests.loopback import Http


def anthropic(status, kind, message, headers=None, **more):
    error = {"type": kind, "message": message, **more}
    return Http(status, headers=headers or {}, body={"type": "error", "error": error, "request_id": "req_1"})


def openai(status, code, message, headers=None):
    error = {"message": message, "type": "invalid_request_error", "param": None, "code": code}
    return Http(status, headers=headers or {}, body={"error": error})


def gemini(status, name, message, **details):
    listed = [{"@type": f"type.googleapis.com/google.rpc.{kind}", **each} for kind, each in details.items()]
    return Http(
        status, body={"error": {"code": status, "message": message, "status": name, "details": listed}}
    )


def gemini_quota(quota, more=""):
    return gemini(
        429,
        "RESOURCE_EXHAUSTED",
        f"You exceeded your current quota, please check your plan and billing details.{more}",
        QuotaFailure={"violations": [{"quotaId": quota}]},
        RetryInfo={"retryDelay": "38s"},
    )


def vllm(status, message):
    return Http(status, body={"error": {"message": message, "type": "BadRequestError", "code": status}})


def ollama(status, message):
    return Http(status, body={"error": message})


CLAUDE, GPT, GEMINI = "anthropic/claude-sonnet-5-5", "openai/gpt-5.5", "gemini/gemini-3.5-flash"
VLLM, OLLAMA = "hosted_vllm/meta-llama/llama-3.3-70b", "ollama_chat/llama3.3:70b"
PER_MINUTE = gemini_quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier")
PER_DAY = gemini_quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier")
USAGE_LIMIT = anthropic(
    400,
    "invalid_request_error",
    "You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC.",
)
_TPM = "for gpt-5.5 in organization org-1 on tokens per min (TPM): Limit 30000"

# The model, its error, and the seconds for which it goes on giving that.
WAITS = {
    "anthropic-limit": (CLAUDE, anthropic(429, "rate_limit_error", "Slow down.", {"retry-after": "45"}), 45),
    "anthropic-overload": (CLAUDE, anthropic(529, "overloaded_error", "Overloaded"), 60),
    "openai-header": (
        GPT,
        openai(429, "rate_limit_exceeded", "Slow down.", {"retry-after-ms": "200500"}),
        200.5,
    ),
    "openai-words": (
        GPT,
        openai(429, "rate_limit_exceeded", f"Rate limit reached {_TPM}. Please try again in 3m18.6s."),
        198.6,
    ),
    "openai-too-short-a-wait": (
        GPT,
        openai(429, "rate_limit_exceeded", f"Rate limit reached {_TPM}. Please try again in 6ms."),
        30,
    ),
    "openai-picture": (GPT, openai(400, "image_parse_error", "You uploaded an unsupported image."), 2),
    "gateway-late": (GPT, Http(200, body={"error": {"message": "Limited upstream", "code": 429}}), 60),
    "gemini-spending": (
        GEMINI,
        gemini(429, "RESOURCE_EXHAUSTED", "You exceeded your spend-based rate limit."),
        590,
    ),
    "openai-overload": (GPT, openai(503, None, "The engine is currently overloaded."), 60),
    "gemini-body": (GEMINI, PER_MINUTE, 38.9),
    "gemini-unsaid": (GEMINI, gemini(429, "RESOURCE_EXHAUSTED", "Resource has been exhausted."), 60),
    "gemini-overload": (GEMINI, gemini(503, "UNAVAILABLE", "The model is overloaded."), 60),
    "vllm-proxy": (VLLM, Http(502, body=b"<html><h1>502 Bad Gateway</h1></html>"), 10),
    "ollama-queue": (
        OLLAMA,
        ollama(503, "server busy, please try again. maximum pending requests exceeded"),
        60,
    ),
}

_CREDIT, _QUOTA, _KEY, _NAME = "Add credit", "Wait until the quota", "Check the API key", "Check the name"
# The model, its error, and how the fix begins.
HOPELESS = {
    "anthropic-usage-limit": (CLAUDE, USAGE_LIMIT, _CREDIT),
    "anthropic-credit": (
        CLAUDE,
        anthropic(400, "invalid_request_error", "Your credit balance is too low."),
        _CREDIT,
    ),
    "anthropic-tier-cap": (
        CLAUDE,
        anthropic(
            429, "rate_limit_error", "No more.", details={"error_code": "enforced_spend_limit_reached"}
        ),
        _CREDIT,
    ),
    "anthropic-key": (CLAUDE, anthropic(401, "authentication_error", "invalid x-api-key"), _KEY),
    "anthropic-model": (CLAUDE, anthropic(404, "not_found_error", "model: claude-sonnet-5-5"), _NAME),
    "openai-quota": (GPT, openai(429, "insufficient_quota", "You exceeded your current quota."), _CREDIT),
    "openai-credit": (
        GPT,
        openai(429, "credit_balance_exhausted", "You have no credits remaining."),
        _CREDIT,
    ),
    "openai-daily": (
        GPT,
        openai(429, "rate_limit_exceeded", "Limit reached on requests per day (RPD). Try again in 7m12s."),
        _QUOTA,
    ),
    "openai-long-wait": (GPT, openai(429, "429", "Slow down.", {"retry-after": "86400"}), _QUOTA),
    "openai-key": (GPT, openai(401, "invalid_api_key", "Incorrect API key provided."), _KEY),
    "openai-model": (GPT, openai(404, "model_not_found", "The model `gpt-5.5` does not exist."), _NAME),
    "gateway-late": (GPT, openai(200, "insufficient_quota", "You exceeded your current quota."), _CREDIT),
    "gemini-unnamed": (
        GEMINI,
        gemini(429, "RESOURCE_EXHAUSTED", "You exceeded your quota, check your plan and billing details."),
        _QUOTA,
    ),
    "gemini-daily": (GEMINI, PER_DAY, _QUOTA),
    "gemini-not-in-plan": (GEMINI, gemini_quota("RequestsPerMinute", " Quota exceeded, limit: 0"), _CREDIT),
    "gemini-credit": (
        GEMINI,
        gemini(429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."),
        _CREDIT,
    ),
    "gemini-cap": (
        GEMINI,
        gemini(429, "RESOURCE_EXHAUSTED", "Your project has exceeded its monthly spending cap."),
        _CREDIT,
    ),
    "gemini-key": (
        GEMINI,
        gemini(400, "INVALID_ARGUMENT", "API key expired. Please renew the API key."),
        _KEY,
    ),
    "gemini-model": (GEMINI, gemini(404, "NOT_FOUND", "models/gemini-3.5-flash is not found."), _NAME),
    "vllm-key": (VLLM, Http(401, body={"error": "Unauthorized"}), _KEY),
    "vllm-model": (VLLM, vllm(404, "The model `llama` does not exist."), _NAME),
    "ollama-model": (OLLAMA, ollama(404, "model 'llama3.3:70b' not found"), _NAME),
    "ollama-retired": (OLLAMA, ollama(410, "llama3.3:70b was retired"), _NAME),
    "ollama-weekly": (OLLAMA, ollama(429, "you have reached your weekly usage limit"), _QUOTA),
    "ollama-gpu": (
        OLLAMA,
        ollama(500, "llama runner process has terminated: cudaMalloc failed: out of memory"),
        "Give",
    ),
    "ollama-memory": (
        OLLAMA,
        ollama(500, "model requires more system memory (48 GiB) than is available (9 GiB)"),
        "Give",
    ),
}

TOO_LONG = {
    "anthropic": (
        CLAUDE,
        anthropic(400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum"),
    ),
    "openai": (GPT, openai(400, "context_length_exceeded", "Input tokens exceed the configured limit.")),
    "openai-minute": (
        GPT,
        openai(429, "rate_limit_exceeded", f"Request too large {_TPM}. The output tokens must be reduced."),
    ),
    "gemini": (
        GEMINI,
        gemini(
            400,
            "INVALID_ARGUMENT",
            "The input token count (9) exceeds the maximum number of tokens allowed (8).",
        ),
    ),
    "vllm": (
        VLLM,
        vllm(400, "The prompt is longer than the maximum model length of 8. For image inputs, at most..."),
    ),
    "ollama": (OLLAMA, ollama(400, "the input length exceeds the context length")),
}
