/** Says how a change went. It is apart from the button, which the change often takes away. */
import { useEffect, useState } from "preact/hooks";

const SHOWN_MS = 8000;

interface News {
  readonly text: string;
  readonly tone: "good" | "bad";
}

let show: (news: News) => void = () => {};

export function announce(text: string, tone: News["tone"] = "good"): void {
  show({ text, tone });
}

export function Announcement() {
  const [news, setNews] = useState<News | undefined>(undefined);
  show = setNews;
  useEffect(() => {
    const timer = setTimeout(() => setNews(undefined), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [news]);
  return (
    <div class="announcement" role="status">
      {news && <p class={`notice ${news.tone}`}>{news.text}</p>}
    </div>
  );
}
