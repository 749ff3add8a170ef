"""Asks the OpenAI-compatible server at AEDWEB_LLM_URL, through no proxy and no redirect."""

import json
import time
from typing import Any

import regex
import urllib3
from django.conf import settings

from detection.core.errors import DetectionError

# A large model on a processor is slow, and may have to be loaded first.
ANSWER_SECONDS = 300
LARGEST_BYTES = 2**20
# Ollama's and llama.cpp's ways to ask a model not to think aloud. Strict servers refuse them.
_NO_THINKING = {"reasoning_effort": "none", "chat_template_kwargs": {"enable_thinking": False}}
_THOUGHTS = r"(?s)\A.*</think\w*>|<think\w*>.*"
# Tags, a link's address, marks and quotes; then a heading's or a list's mark, and an introduction.
_MARKUP = r"</?\w[^<>]*>|\]\([^()]*\)|```\w*|[][*`\"“”„«»「」\p{Bidi_Control}]|~~|\b_+|_+\b"
_LEADS = r"(?im)^ *(?:[#>•-]+ |\d\. )* *(?:(?:title|post|summary|chapter \d+):|.*[:：] *$)?"


def complete(prompt: str) -> str:
    """The answer's lines without thinking or Markdown. Empty if the model found no end."""
    try:
        model = settings.LLM_MODEL or _request("models")["data"][0]["id"]
        asked = {"model": model, "messages": [{"role": "user", "content": prompt}]}
        asked |= {"temperature": 0.2, "max_tokens": 1000}
        choice = _request("chat/completions", asked | _NO_THINKING, asked)["choices"][0]
        text = "" if choice.get("finish_reason") == "length" else choice["message"]["content"] or ""
        text = regex.sub(r"[^\S\n]|(?!\n)[\p{Cc}\p{Cs}]", " ", text[-20_000:])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise _failure("has no model, or is not OpenAI-compatible.") from None
    for pattern in (_THOUGHTS, _MARKUP, _LEADS):
        text = regex.sub(pattern, "", text)
    return regex.sub(r"(?s)\A['‘](.*)['’]\Z", r"\1", text.strip())


def _request(path: str, body: Any = None, simpler: Any = None) -> Any:
    url, key = f"{settings.LLM_URL.rstrip('/').removesuffix('/v1')}/v1/{path}", settings.LLM_KEY
    options: Any = {"json": body, "headers": {"Authorization": f"Bearer {key}"} if key else {}}
    options |= {"retries": False, "redirect": False, "preload_content": False}
    deadline, content = time.monotonic() + ANSWER_SECONDS, b""
    # The library's own messages may quote the key, so none is passed on.
    try:
        method = "POST" if body else "GET"
        with urllib3.request(method, url, timeout=ANSWER_SECONDS, **options) as response:
            while block := response.read1(LARGEST_BYTES):
                if len(content := content + block) > LARGEST_BYTES or time.monotonic() > deadline:
                    raise _failure("sends an answer that does not end.")
    except urllib3.exceptions.ReadTimeoutError:
        raise _failure(f"gave no answer in {ANSWER_SECONDS} seconds.") from None
    except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
        raise _failure(f"cannot be reached ({type(error).__name__}).") from None
    if response.status == 200:
        return json.loads(content)
    if simpler and response.status in {400, 422}:
        return _request(path, simpler)
    cause = "Check AEDWEB_LLM_KEY." if response.status in {401, 403} else content.decode("latin-1")
    cause = regex.sub(r"[^ -~]+", " ", cause.replace(key, "***") if key else cause)
    raise _failure(f"answers {response.status}. {cause[:300]}")


def _failure(cause: str) -> DetectionError:
    return DetectionError(f"The server at AEDWEB_LLM_URL {cause}".strip())
