import pytest

from sonoforge.tasks.core.addresses import canonical_url, is_playlist, is_url, without_credentials

WATCH = "https://www.youtube.com/watch?v=aB3_-456789"
SPELLINGS = {
    "https://youtu.be/aB3_-456789?si=x&t=5": WATCH,
    "http://m.youtube.com/watch?list=PL1&v=aB3_-456789&index=2#t=3": WATCH,
    "https://YouTube.com/shorts/aB3_-456789/": WATCH,
    "https://www.youtube-nocookie.com/embed/aB3_-456789?start=4": WATCH,
    "https://player.vimeo.com/video/123?h=abc": "https://vimeo.com/123",
    "https://vimeo.com/channels/echo/123": "https://vimeo.com/123",
    "HTTPS://me:pw@Example.org:443/A b.mp4?utm_source=x#t=3": "https://example.org/A%20b.mp4",
    "https://example.org/a.mp4?X-Amz-Signature=s&X-Amz-Date=1&versionId=7": "https://example.org/a.mp4?versionId=7",
    "https://example.org/a.mp4?sv=1&se=2&sp=r&sig=s": "https://example.org/a.mp4",
    "https://example.org/get?token=s&id=4": "https://example.org/get?id=4",
    "https://example.org/get?key=a.mp4&api_key=s": "https://example.org/get?key=a.mp4",
    "https://example.org/watch?v=aB3_-456789": "https://example.org/watch?v=aB3_-456789",
    "http://[broken/a.mp4?token=s": "http://%5bbroken/a.mp4",
}


@pytest.mark.parametrize(("url", "canonical"), SPELLINGS.items())
def test_one_spelling_for_each_video(url, canonical):
    assert canonical_url(url) == canonical
    assert canonical_url(canonical) == canonical
    assert not is_playlist(url)


@pytest.mark.parametrize("query", ["token", "courseid=7&key", "md5"])
def test_a_token_that_alone_names_the_video_is_hidden_without_merging_videos(query):
    first, second = (canonical_url(f"https://example.org/get?{query}={each}") for each in ("hush1", "hush2"))
    assert first != second
    assert "hush" not in first
    assert canonical_url(first) == first


@pytest.mark.parametrize(
    "url",
    [
        "https://www.youtube.com/playlist?list=PL1",
        "https://www.youtube.com/embed/videoseries?list=PL1",
        "https://www.youtube.com/@echo/videos",
        "https://vimeo.com/showcase/123",
        "https://example.org/lessons.rss",
    ],
)
def test_lists(url):
    assert is_playlist(url)


@pytest.mark.parametrize("path", ["C://videos/a.mp4", r"C:\a.mp4", "part:1.mp4", "videos/http://a"])
def test_paths_are_not_urls(path):
    assert not is_url(path)


def test_secrets_leave_messages():
    url = "https://me:hush1@example.org/a.mp4?token=hush2"
    assert "hush" not in without_credentials(f"{url} failed at /a.mp4?token=hush2 for me:hush1", url)
